# Aldavert et al.'s full scheme on GRAZ-02, in the order of their section 4.1.
# docs/method.md gives the reason for each value that the paper leaves open.
preset: ilc

# Odd images train and even images test. --data takes the original edition or INRIA's.
data:
  layout: graz02

# Dense features come from square regions of six sizes. Gradients are Haar responses, with wavelets
# of 0.2 times the size. SURF and IHOG have 2 × 2 spatial bins, and ISC has 4 × 4.
features:
  descriptors: [ihog]  # or [surf], or [isc]
  sizes: [20, 28, 40, 56, 78, 108]
  wavelet: 0.2
  density: 5  # a point every size / 5 pixels, or closer

# The forest has 10 trees, a randomness factor of 0.5 and 500,000 words.
# Hierarchical k-means has a branch factor of 10 and 200,000 words.
codebook:
  kind: erf  # or hkm
  trees: 10
  min_score: 0.5
  branching: 10

# Words are counted in a window of twice the feature's size, and the window is classified by
# logistic regression, trained on all the windows of the training set.
classifier:
  window: 2
  bins: [2, 2]  # [1, 1] for no spatial bins
  solver: integral  # or liblinear, on a sample of the windows
  positive_weight: 2
  rate: 30

# Section 3.2: a level may lose 5% of the positives.
cascade:
  enabled: true
  max_loss: 0.05

# Section 3.1: probabilities are averaged over mean-shift regions at each size, and then fused.
regions:
  bandwidth: 12
  balance: 0.25
