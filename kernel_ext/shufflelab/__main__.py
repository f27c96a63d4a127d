from shufflelab.cli import main

main()
