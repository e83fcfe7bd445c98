from partgraph.cli import main

main()
