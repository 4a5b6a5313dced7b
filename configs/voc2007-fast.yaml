# The fast preset on VOC2007.
preset: fast
data:
  layout: voc2007
classifier:
  window: 2  # whole objects tell these classes apart, where texture does not
regions:
  smoothing: 2
  balance: 1.05  # the figure is a mean over classes, so rare ones count as much as common ones
