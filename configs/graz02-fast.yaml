# The fast preset on GRAZ-02. --data takes the original edition or INRIA's.
preset: fast
data:
  layout: graz02
features:
  working_size: 480  # many of the people are small
  augment: 700  # about as many copies as the default gives at 320
regions:
  balance: 0.1
