from recspark.cli import main

main()
