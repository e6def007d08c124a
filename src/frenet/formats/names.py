"""The numbers of the tags that are read or written by name (TIFF 6.0, Exif 2.32, DNG 1.7)."""

from enum import IntEnum


class T(IntEnum):
    NewSubfileType = 254
    ImageWidth = 256
    ImageLength = 257
    BitsPerSample = 258
    Compression = 259
    Photometric = 262
    ImageDescription = 270
    Make = 271
    Model = 272
    StripOffsets = 273
    Orientation = 274
    SamplesPerPixel = 277
    RowsPerStrip = 278
    StripByteCounts = 279
    XResolution = 282
    YResolution = 283
    PlanarConfiguration = 284
    ResolutionUnit = 296
    Software = 305
    DateTime = 306
    Artist = 315
    Predictor = 317
    TileWidth = 322
    TileLength = 323
    TileOffsets = 324
    TileByteCounts = 325
    SubIFDs = 330
    ExtraSamples = 338
    SampleFormat = 339
    ThumbnailOffset = 513
    ThumbnailLength = 514
    YCbCrCoefficients = 529
    YCbCrSubSampling = 530
    YCbCrPositioning = 531
    ReferenceBlackWhite = 532
    XMP = 700
    Rating = 18246
    CFARepeatPatternDim = 33421
    CFAPattern = 33422
    Copyright = 33432
    ExposureTime = 33434
    FNumber = 33437
    IPTC = 33723
    Photoshop = 34377
    Exif = 34665
    ICCProfile = 34675
    GPS = 34853
    ISO = 34855
    ExifVersion = 36864
    DateTimeOriginal = 36867
    ExposureBias = 37380
    FocalLength = 37386
    MakerNote = 37500
    ColorSpace = 40961
    PixelXDimension = 40962
    PixelYDimension = 40963
    Interoperability = 40965
    ExifCFAPattern = 41730
    BodySerialNumber = 42033
    LensSpecification = 42034
    LensMake = 42035
    LensModel = 42036
    LensSerialNumber = 42037
    MPEntry = 45058
    DNGVersion = 50706
    DNGBackwardVersion = 50707
    UniqueCameraModel = 50708
    CFAPlaneColor = 50710
    CFALayout = 50711
    LinearizationTable = 50712
    BlackLevelRepeatDim = 50713
    BlackLevel = 50714
    BlackLevelDeltaH = 50715
    BlackLevelDeltaV = 50716
    WhiteLevel = 50717
    DefaultScale = 50718
    DefaultCropOrigin = 50719
    DefaultCropSize = 50720
    ColorMatrix1 = 50721
    ColorMatrix2 = 50722
    CameraCalibration1 = 50723
    CameraCalibration2 = 50724
    AnalogBalance = 50727
    AsShotNeutral = 50728
    AsShotWhiteXY = 50729
    BaselineExposure = 50730
    BayerGreenSplit = 50733
    DNGPrivateData = 50740
    MakerNoteSafety = 50741
    CalibrationIlluminant1 = 50778
    CalibrationIlluminant2 = 50779
    OriginalRawFileName = 50827
    ActiveArea = 50829
    MaskedAreas = 50830
    PreviewColorSpace = 50970
    RowInterleaveFactor = 50975
    OpcodeList1 = 51008
    OpcodeList2 = 51009
    OpcodeList3 = 51022
    DefaultUserCrop = 51125
    ProfileGainTableMap = 52525
    ColumnInterleaveFactor = 52547


CFA, LINEAR_RAW = 32803, 34892
"""The two values of Photometric that mark sensor data."""

STORAGE = frozenset(
    {*range(254, 260), 262, 263, 266, 273, *range(277, 282), 284, 288, 289, 317, 320, *range(322, 326), 330}
    | {*range(338, 342), 347, *range(512, 522), *range(529, 533), 50974, 50975, 52547, 52553, 52554, 52555}
)
"""Tags that say how the source's pixels were stored, and so never describe a result."""
