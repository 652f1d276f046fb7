"""What happened in a run: phases, totals, reports and exports."""
