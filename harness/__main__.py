from harness.cli.main import program

program()
