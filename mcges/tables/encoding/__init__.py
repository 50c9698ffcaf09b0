"""From typed columns to the integer codes that learners see."""
