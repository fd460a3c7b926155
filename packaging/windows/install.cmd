@echo off
rem Adds this folder's Tasteapp to "Open with" for music files, for this user. Undo with --remove.
set "classes=HKCU\Software\Classes"
set "suffixes=mp3 flac m4a m4b ogg oga opus wav wma aiff aif wv ape mpc"
if "%~1"=="--remove" (
    reg delete "%classes%\Tasteapp.Music" /f
    for %%s in (%suffixes%) do reg delete "%classes%\.%%s\OpenWithProgids" /v Tasteapp.Music /f
    exit /b
)
reg add "%classes%\Tasteapp.Music\DefaultIcon" /ve /d "%~dp0Tasteapp.exe,0" /f
reg add "%classes%\Tasteapp.Music\shell\open\command" /ve /d "\"%~dp0Tasteapp.exe\" open \"%%1\"" /f
for %%s in (%suffixes%) do reg add "%classes%\.%%s\OpenWithProgids" /v Tasteapp.Music /f
