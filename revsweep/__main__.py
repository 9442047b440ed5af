from revsweep.cli import main

main()
