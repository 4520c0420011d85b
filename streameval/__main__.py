from streameval.cli import main

main()
