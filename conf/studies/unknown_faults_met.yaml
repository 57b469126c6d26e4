# The harder case: the untaught fault also lies, unlabelled, in the half that the model adapts on.
name: unknown_faults_met
like: conf/studies/unknown_faults.yaml
set: {data.withhold_from: source}
