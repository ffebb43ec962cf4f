from blackjack.main import main

main()
