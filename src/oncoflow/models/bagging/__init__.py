"""What bags of any learner share: the vote, and the swarms' choice of members."""
