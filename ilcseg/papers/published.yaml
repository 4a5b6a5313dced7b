# The figures that the two papers print. None of them is ours.

# Aldavert et al., the Integral Linear Classifier (2010).

# Table 1: precision at equal error rate on the full GRAZ-02, in percent.
table1:
  classes: [bike, car, person]
  rows:
    surf-hkm-nobins-linear: [61.9, 58.6, 51.8]
    surf-hkm-nobins-cascade: [64.5, 61.7, 57.3]
    surf-hkm-bins-linear: [62.9, 58.5, 49.8]
    surf-hkm-bins-cascade: [65.1, 61.2, 58.0]
    ihog-hkm-nobins-linear: [68.1, 54.9, 51.5]
    ihog-hkm-nobins-cascade: [69.9, 57.9, 58.1]
    ihog-hkm-bins-linear: [68.5, 54.9, 48.6]
    ihog-hkm-bins-cascade: [70.8, 58.1, 58.6]
    isc-hkm-nobins-linear: [51.9, 41.2, 48.1]
    isc-hkm-nobins-cascade: [53.9, 46.6, 55.2]
    isc-hkm-bins-linear: [54.9, 45.5, 47.8]
    isc-hkm-bins-cascade: [55.0, 46.7, 56.0]
    surf-erf-nobins-linear: [64.0, 61.4, 50.9]
    surf-erf-nobins-cascade: [65.8, 62.6, 56.3]
    surf-erf-bins-linear: [63.5, 61.3, 51.0]
    surf-erf-bins-cascade: [66.1, 62.9, 57.3]
    ihog-erf-nobins-linear: [70.1, 57.1, 50.7]
    ihog-erf-nobins-cascade: [71.3, 58.4, 57.3]
    ihog-erf-bins-linear: [69.6, 56.1, 51.6]
    ihog-erf-bins-cascade: [71.9, 58.3, 57.2]
    isc-erf-nobins-linear: [55.5, 46.1, 49.7]
    isc-erf-nobins-cascade: [56.8, 47.6, 54.7]
    isc-erf-bins-linear: [55.8, 46.0, 49.1]
    isc-erf-bins-cascade: [57.5, 47.5, 55.0]

# Table 2: each class's recall on VOC2007, then their mean as printed, in percent.
table2:
  classes: [background, aeroplane, bicycle, bird, boat, bottle, bus, car, cat, chair, cow,
    diningtable, dog, horse, motorbike, person, pottedplant, sheep, sofa, train, tvmonitor]
  rows:
    surf-hkm-nobins-linear: [49, 12, 7, 9, 10, 8, 35, 15, 19, 3, 12, 17, 12, 13, 19, 38, 15, 12, 10, 18, 23, 17]
    ihog-hkm-nobins-linear: [48, 14, 12, 12, 11, 9, 22, 18, 21, 6, 11, 10, 10, 11, 21, 42, 29, 14, 6, 27, 12, 17]
    isc-hkm-nobins-linear: [50, 12, 12, 10, 12, 10, 19, 12, 14, 9, 7, 9, 14, 12, 17, 31, 5, 9, 10, 15, 10, 14]
    surf-erf-nobins-linear: [50, 14, 12, 9, 13, 12, 18, 20, 13, 25, 19, 19, 17, 8, 34, 25, 24, 14, 11, 25, 28, 20]
    ihog-erf-nobins-linear: [47, 11, 12, 38, 17, 8, 20, 24, 28, 21, 19, 15, 7, 10, 21, 16, 5, 24, 11, 38, 22, 20]
    isc-erf-nobins-linear: [45, 6, 31, 11, 12, 7, 8, 4, 10, 11, 16, 31, 31, 23, 16, 17, 20, 7, 9, 22, 16, 17]
    surf-hkm-bins-linear: [49, 13, 6, 11, 12, 6, 16, 15, 23, 5, 8, 19, 12, 11, 26, 36, 5, 11, 7, 22, 24, 16]
    ihog-hkm-bins-linear: [48, 11, 22, 12, 10, 5, 22, 16, 13, 4, 17, 9, 5, 7, 23, 41, 9, 14, 6, 26, 10, 16]
    isc-hkm-bins-linear: [48, 13, 10, 17, 9, 5, 16, 12, 15, 9, 5, 10, 9, 18, 14, 18, 16, 12, 4, 14, 14, 14]
    surf-erf-bins-linear: [45, 7, 34, 11, 18, 15, 22, 14, 12, 7, 14, 35, 12, 6, 32, 29, 33, 9, 11, 36, 33, 21]
    ihog-erf-bins-linear: [45, 9, 13, 13, 25, 20, 15, 17, 16, 2, 14, 8, 7, 20, 21, 23, 42, 10, 31, 27, 10, 18]
    isc-erf-bins-linear: [45, 4, 37, 16, 13, 11, 10, 5, 11, 9, 13, 24, 33, 25, 33, 15, 20, 6, 6, 13, 8, 17]
    surf-hkm-nobins-cascade: [48, 21, 5, 13, 10, 8, 21, 28, 15, 3, 7, 16, 21, 16, 43, 44, 16, 20, 8, 38, 28, 20]
    ihog-hkm-nobins-cascade: [49, 15, 10, 16, 17, 4, 20, 25, 18, 6, 6, 10, 12, 15, 45, 44, 24, 24, 26, 44, 19, 21]
    isc-hkm-nobins-cascade: [47, 23, 3, 9, 9, 9, 20, 17, 24, 7, 3, 9, 19, 7, 29, 45, 7, 11, 7, 21, 22, 17]
    surf-erf-nobins-cascade: [48, 22, 7, 13, 12, 15, 22, 22, 18, 8, 13, 21, 19, 24, 50, 26, 21, 25, 13, 37, 28, 22]
    ihog-erf-nobins-cascade: [48, 20, 6, 21, 20, 8, 16, 28, 23, 9, 9, 19, 15, 20, 46, 35, 32, 28, 25, 43, 22, 23]
    isc-erf-nobins-cascade: [46, 26, 3, 10, 6, 14, 19, 22, 16, 5, 4, 11, 23, 12, 44, 28, 13, 14, 9, 19, 18, 17]
    surf-hkm-bins-cascade: [49, 22, 5, 8, 9, 8, 22, 26, 18, 2, 4, 19, 19, 16, 52, 42, 12, 21, 5, 39, 25, 20]
    ihog-hkm-bins-cascade: [46, 12, 14, 12, 11, 5, 21, 25, 16, 3, 5, 11, 11, 11, 49, 48, 6, 28, 23, 47, 21, 20]
    isc-hkm-bins-cascade: [47, 15, 1, 4, 6, 8, 24, 16, 26, 5, 2, 10, 19, 5, 32, 50, 3, 12, 7, 28, 21, 16]
    surf-erf-bins-cascade: [48, 23, 5, 9, 20, 15, 18, 21, 14, 5, 8, 23, 23, 24, 48, 25, 26, 26, 12, 41, 24, 22]
    ihog-erf-bins-cascade: [47, 19, 5, 16, 23, 8, 17, 23, 20, 7, 7, 17, 12, 18, 48, 36, 30, 28, 26, 46, 19, 22]
    isc-erf-bins-cascade: [47, 25, 4, 9, 5, 15, 18, 20, 16, 5, 3, 11, 23, 11, 43, 27, 10, 22, 7, 19, 13, 17]

# Table 3: milliseconds to extract and quantize a 640 x 480 image, on a 2.6 GHz Core Duo P9600.
table3:
  hkm: {surf: 181.7, ihog: 298.5, isc: 170.9}
  erf: {surf: 175.7, ihog: 293.5, isc: 166.7}

# Section 4.4, on the same machine. Where the text gives a range, this is its middle.
training_seconds:
  codebook: {hkm: 102, erf: 250}
  linear: {hkm: 180, erf: 1020}  # for one class: about 3 and 17 minutes
  cascade: {hkm: 420, erf: 1950}  # for one class: 6 to 8 and 25 to 40 minutes
segmenting_milliseconds:
  regions: 135
  classification: 2.77  # for one class
  fusion: 27.02  # for one class
  further_class: 30
  small_image: 91  # 21 classes at 300 x 213, all steps

# Bouachir et al., bags of words for monitored scenes.

# Tables I and II: regions of each true class (rows) by predicted class on Make3D, in percent.
scenes:
  classes: [sky, tree, road, grass, building]
  # This diagonal averages 70.2, though the paper's text says 72.
  without_colour:
    - [86, 1, 2, 2, 9]
    - [0, 87, 0, 8, 5]
    - [2, 13, 72, 8, 5]
    - [1, 20, 26, 40, 13]
    - [6, 5, 14, 9, 66]
  with_colour:
    - [88, 1, 1, 2, 8]
    - [0, 88, 0, 6, 6]
    - [4, 10, 74, 7, 5]
    - [0, 21, 0, 76, 3]
    - [4, 3, 11, 8, 74]
