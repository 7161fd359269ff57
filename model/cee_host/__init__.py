"""What a board's host needs: the compiler, memory layouts, register maps and drivers. It knows of no simulator."""
