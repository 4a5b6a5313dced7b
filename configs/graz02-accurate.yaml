# The accurate preset on GRAZ-02. --data takes the original edition or INRIA's.
preset: accurate
data:
  layout: graz02
features:
  working_size: 448  # many of the people are small
