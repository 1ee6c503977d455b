"""Reading the data's columns: their kinds, what they hold, and which of them `.` must leave out."""
