"""Reading and writing external files: music directories, tags and other programs' exports."""
