from evalsieve.cli.main import main

main()
