#pragma once

// The numbers of the fields in onnx.proto.

namespace covey::formats::onnx_fields {

namespace model {
inline constexpr int kIrVersion = 1, kProducer = 2, kProducerVersion = 3, kGraph = 7, kOpset = 8,
                     kMetadata = 14;
}
namespace pair {
inline constexpr int kKey = 1, kValue = 2;
}
namespace graph {
inline constexpr int kNode = 1, kName = 2, kInitializer = 5, kInput = 11, kOutput = 12;
}
namespace node {
inline constexpr int kInput = 1, kOutput = 2, kName = 3, kOp = 4, kAttribute = 5, kDomain = 7;
}
namespace attribute {
inline constexpr int kName = 1, kFloat = 2, kInteger = 3, kText = 4, kTensor = 5, kFloats = 7,
                     kIntegers = 8, kTexts = 9, kKind = 20;
}
/// What `attribute::kKind` holds.
namespace kind {
inline constexpr int kFloat = 1, kInteger = 2, kText = 3, kTensor = 4, kFloats = 6, kIntegers = 7,
                     kTexts = 8;
}
namespace tensor {
inline constexpr int kSizes = 1, kType = 2, kFloats = 4, kSmallIntegers = 5, kIntegers = 7,
                     kName = 8, kRaw = 9, kDoubles = 10, kUnsigned = 11, kExternal = 13;
}
/// With the messages within it: a type has a tensor's, whose shape has axes.
namespace value {
inline constexpr int kName = 1, kType = 2, kTensor = 1, kElement = 1, kShape = 2, kAxis = 1,
                     kSize = 1, kSizeName = 2;
}

}  // namespace covey::formats::onnx_fields
