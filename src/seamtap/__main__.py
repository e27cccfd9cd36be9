from seamtap.cli.main import main

main()
