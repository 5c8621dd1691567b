"""The paving day: log, passes, cells, report and cab display."""
