"""What every part may use: errors, amounts, safe text, durable files, logs."""
