"""What the chip is: element types, number formats, layouts, targets and timing."""
