"""What every layer needs: checks, memory, files, and the compiled core."""
