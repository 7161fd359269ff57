"""The bench kit: simulator runner, drivers, monitors and scoreboards."""
