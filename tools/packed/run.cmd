@echo off
rem Runs weft's conformance suite and leak probe from a folder that tools/pack made.
setlocal
cd /d "%~dp0"
for /f %%b in (backend.txt) do set WEFT_EXPECTED_BACKEND=%%b

set passed=0
set failed=0
set GTEST_BRIEF=1
for /f %%p in (tests.txt) do call :run %%p
call :run tools\leak_probe\leak_probe.exe

echo programs: %passed% passed, %failed% failed
exit /b %failed%

:run
%1
rem A crash gives a negative code, which `if errorlevel 1` would miss.
if "%errorlevel%"=="0" goto :pass
set /a failed+=1
echo FAILED: %1
goto :eof

:pass
set /a passed+=1
goto :eof
