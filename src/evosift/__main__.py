from evosift.cli.app import main

main()
