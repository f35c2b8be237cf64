from harness.survey.measure import main

main()
