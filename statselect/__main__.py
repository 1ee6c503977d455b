from statselect.cli import main

main()
