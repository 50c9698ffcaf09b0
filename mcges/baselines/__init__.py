"""What the paper compares with: naive Bayes, TAN, AODE and hill climbing."""
