from ilcseg.cli import main

main()
