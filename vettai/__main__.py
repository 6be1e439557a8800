from vettai.cli import main

main()
