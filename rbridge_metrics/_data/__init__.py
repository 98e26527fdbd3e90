"""Arrays, frames and files become a Sample here; all validation and label coding."""
