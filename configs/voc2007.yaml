# The best row of Aldavert et al.'s Table 2: IHOG, the forest, a cascade and no spatial bins.
# All else is as in graz02.yaml, which explains it.
preset: ilc

# Trains on trainval and scores the 21 classes on test, with void left out.
data:
  layout: voc2007

features:
  descriptors: [ihog]

codebook:
  kind: erf

classifier:
  bins: [1, 1]
  rate: 8  # a class has some 20 images here, so its weights are held back

cascade:
  enabled: true
  min_rejected: 0.1

regions:
  balance: 0.81  # the figure is a mean over classes, so rare ones count as much as common ones
