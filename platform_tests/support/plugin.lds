/* If the plug-in exported Abseil's inline variables, GCC would mark them unique,
   and that alone would keep it loaded. */
{
  global: Call*; JoinThreadStartedAtLoad;
  local: *;
};
