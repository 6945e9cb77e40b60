#include "models/ready/families.h"

#include <algorithm>

#include "base/names.h"

namespace covey::models {
namespace {

template <std::size_t First, std::size_t Second>
constexpr auto both(const std::array<NameRule, First>& first,
                    const std::array<NameRule, Second>& second) {
  std::array<NameRule, First + Second> all;
  std::ranges::copy(second, std::ranges::copy(first, all.begin()).out);
  return all;
}

constexpr auto kTextEmbeddings = std::to_array<NameRule>({
    {"embeddings/words", "embeddings.word_embeddings"},
    {"embeddings/positions", "embeddings.position_embeddings"},
    {"embeddings/types", "embeddings.token_type_embeddings"},
    {"embeddings/norm", "embeddings.LayerNorm"},
});

constexpr auto kBertLayers = both(
    kTextEmbeddings, std::to_array<NameRule>({
                         {"layer#/attention/query", "encoder.layer.#.attention.self.query"},
                         {"layer#/attention/key", "encoder.layer.#.attention.self.key"},
                         {"layer#/attention/value", "encoder.layer.#.attention.self.value"},
                         {"layer#/attention/output", "encoder.layer.#.attention.output.dense"},
                         {"layer#/attention_norm", "encoder.layer.#.attention.output.LayerNorm"},
                         {"layer#/hidden", "encoder.layer.#.intermediate.dense"},
                         {"layer#/output", "encoder.layer.#.output.dense"},
                         {"layer#/dense_norm", "encoder.layer.#.output.LayerNorm"},
                     }));

constexpr auto kBert = both(kBertLayers, std::to_array<NameRule>({
                                             {"pool/dense", "pooler.dense"},
                                             {"classifier", "classifier"},
                                         }));

constexpr auto kRoberta = both(kBertLayers, std::to_array<NameRule>({
                                                {"pre_classifier", "classifier.dense"},
                                                {"classifier", "classifier.out_proj"},
                                            }));

constexpr auto kDistilBert =
    both(kTextEmbeddings, std::to_array<NameRule>({
                              {"layer#/attention/query", "transformer.layer.#.attention.q_lin"},
                              {"layer#/attention/key", "transformer.layer.#.attention.k_lin"},
                              {"layer#/attention/value", "transformer.layer.#.attention.v_lin"},
                              {"layer#/attention/output", "transformer.layer.#.attention.out_lin"},
                              {"layer#/attention_norm", "transformer.layer.#.sa_layer_norm"},
                              {"layer#/hidden", "transformer.layer.#.ffn.lin1"},
                              {"layer#/output", "transformer.layer.#.ffn.lin2"},
                              {"layer#/dense_norm", "transformer.layer.#.output_layer_norm"},
                              {"pre_classifier", "pre_classifier"},
                              {"classifier", "classifier"},
                          }));

constexpr auto kImageLayers = std::to_array<NameRule>({
    {"embeddings/patches", "embeddings.patch_embeddings.projection"},
    {"embeddings/class_token", "embeddings.cls_token"},
    {"embeddings/positions", "embeddings.position_embeddings"},
    {"layer#/attention/query", "encoder.layer.#.attention.attention.query"},
    {"layer#/attention/key", "encoder.layer.#.attention.attention.key"},
    {"layer#/attention/value", "encoder.layer.#.attention.attention.value"},
    {"layer#/attention/output", "encoder.layer.#.attention.output.dense"},
    {"norm", "layernorm"},
    {"classifier", "classifier"},
});

constexpr auto kVit =
    both(kImageLayers, std::to_array<NameRule>({
                           {"layer#/attention_norm", "encoder.layer.#.layernorm_before"},
                           {"layer#/dense_norm", "encoder.layer.#.layernorm_after"},
                           {"layer#/hidden", "encoder.layer.#.intermediate.dense"},
                           {"layer#/output", "encoder.layer.#.output.dense"},
                       }));

constexpr auto kDinov2 =
    both(kImageLayers, std::to_array<NameRule>({
                           {"layer#/attention_norm", "encoder.layer.#.norm1"},
                           {"layer#/attention_scale/scale", "encoder.layer.#.layer_scale1.lambda1"},
                           {"layer#/dense_norm", "encoder.layer.#.norm2"},
                           {"layer#/hidden", "encoder.layer.#.mlp.fc1"},
                           {"layer#/output", "encoder.layer.#.mlp.fc2"},
                           {"layer#/dense_scale/scale", "encoder.layer.#.layer_scale2.lambda1"},
                       }));

constexpr auto kRunningVit = std::to_array<NameRule>({
    {"layers.#.attention.q_proj", "encoder.layer.#.attention.attention.query"},
    {"layers.#.attention.k_proj", "encoder.layer.#.attention.attention.key"},
    {"layers.#.attention.v_proj", "encoder.layer.#.attention.attention.value"},
    {"layers.#.attention.o_proj", "encoder.layer.#.attention.output.dense"},
    {"layers.#.mlp.fc1", "encoder.layer.#.intermediate.dense"},
    {"layers.#.mlp.fc2", "encoder.layer.#.output.dense"},
});

constexpr auto kRunningDinov2 = std::to_array<NameRule>({
    {"encoder.layer.#.attention.q_proj", "encoder.layer.#.attention.attention.query"},
    {"encoder.layer.#.attention.k_proj", "encoder.layer.#.attention.attention.key"},
    {"encoder.layer.#.attention.v_proj", "encoder.layer.#.attention.attention.value"},
    {"encoder.layer.#.attention.o_proj", "encoder.layer.#.attention.output.dense"},
});

constexpr Names<Family, 6> kFamilies = {
    {{"bert", {Design::bert, "bert.", kBert}},
     {"distilbert", {Design::distilbert, "distilbert.", kDistilBert}},
     {"roberta", {Design::roberta, "roberta.", kRoberta}},
     {"xlm-roberta", {Design::roberta, "roberta.", kRoberta}},
     {"vit", {Design::vit, "vit.", kVit, kRunningVit}},
     {"dinov2", {Design::dinov2, "dinov2.", kDinov2, kRunningDinov2}}}};

}  // namespace

const Family& family_of(const std::string& model_type) {
  for (const auto& [name, family] : kFamilies) {
    if (name == model_type) return family;
  }
  fail<DataError>(
      "Covey does not implement the model_type {}, only {}; export that network to ONNX, and give "
      "that file",
      in_quotes(model_type), join(keys_of(kFamilies)));
}

}  // namespace covey::models
