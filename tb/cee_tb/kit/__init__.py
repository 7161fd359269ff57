"""The bench kit: drivers, monitors, the scoreboard, stimulus and functional coverage."""
