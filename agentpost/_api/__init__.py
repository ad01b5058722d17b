"""The objects that users hold. Their methods declare the operations, and join the features."""
