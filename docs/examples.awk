# Turns the C++ blocks of Markdown files into one program that runs them all. A block that begins
# with an #include is a whole program; any other is the body of a function that returns a status.

BEGIN { print "#include \"docs/prelude.h\"" }

/^```cpp$/ {
  getline
  is_open = 1
  is_program = /^#include/
  printf "namespace example%d {\n", ++count
  if (!is_program) print "absl::Status Run() {"
  place[count] = sprintf("#line %d \"%s\"", FNR, FILENAME)
  print place[count]
}

/^```$/ && is_open {
  is_open = 0
  if (is_program) print "absl::Status Run() { return main() == 0 ? absl::OkStatus() : absl::UnknownError(\"main\"); }"
  else print "return absl::OkStatus();\n}"
  print "}"
}

is_open

END {
  print "int main() {"
  for (i = 1; i <= count; ++i) printf "%s\n  ABSL_CHECK_OK(example%d::Run());\n", place[i], i
  printf "  return %d;\n}\n", count == 0
}
