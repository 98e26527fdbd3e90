from rbridge_metrics._cli import console

console()
