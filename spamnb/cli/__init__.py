"""The commands.

`spamnb --help` imports every command's module, and `filter` starts once for each delivery. So a command imports the
engine, and anything else that is slow to load or needs an extra, inside the function that uses it. The engine alone,
with numpy, takes 130 ms to import, which would more than double the time of --help.
"""
