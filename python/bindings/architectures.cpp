#include "conversions.h"
#include "models/ready/catalogue.h"

namespace covey::python {
namespace {

using Text = std::optional<std::string>;
using models::Onnx;
using models::Pretrained;

template <class Options>
void write_and_warn(void (*write)(const std::filesystem::path&, const Model&, const Options&),
                    const std::filesystem::path& path, const Model& model) {
  std::vector<std::string> warnings;
  {
    const WithoutGil released;
    write(path, model, {[&](const std::string& warning) { warnings.push_back(warning); }});
  }
  warn_of(warnings);
}

void bind_functions(nb::module_& own) {
  for (const auto& [name, kind] : models::kArchitectures) {
    const std::string doc = fmt::format(
        "From images [batch, height, width, channels], usually {0} x {0}, to logits.\n\n"
        "`end_with` names the layer whose output is returned, such as '{1}'. By default there\n"
        "are {2} classes.",
        kind.size, kind.features, kind.size > 32 ? 1000 : 10);
    own.def(
        std::string(name).c_str(),
        [build = kind.build](const Scope& scope, const Value& x, const Text& end_with,
                             const std::optional<std::int64_t>& classes) {
          return build(scope, x, {end_with.value_or(""), classes.value_or(0)});
        },
        "scope"_a, "x"_a, nb::kw_only(), "end_with"_a = nb::none(), "classes"_a = nb::none(),
        doc.c_str());
  }
}

void bind_pretrained(nb::module_& own) {
  nb::class_<Pretrained>(
      own, "Pretrained",
      "A ready architecture or a transformer with trained weights, as a model function.\n\n"
      "It never changes. Trials that are given the same one and freeze it hold its weights once,\n"
      "and run it once for each sample.")
      .def(
          "__init__",
          [](Pretrained* self, const std::filesystem::path& source, const Text& architecture,
             const Text& end_with, bool download, const std::optional<std::int64_t>& classes) {
            new (self) Pretrained(without_gil([&] {
              return Pretrained(
                  source, {architecture.value_or(""), end_with.value_or(""),
                           download ? download_from_hub : models::Download(), classes.value_or(0)});
            }));
          },
          "source"_a, nb::kw_only(), "architecture"_a = nb::none(), "end_with"_a = nb::none(),
          "download"_a = true, "classes"_a = nb::none(),
          "`source` is a file or a folder of weights, or a name on the Hugging Face hub such as\n"
          "'timm/resnet18.a1_in1k', which huggingface_hub fetches unless it is in the cache. By\n"
          "default the `architecture` is the one that the weights fit. With `classes`, it ends in "
          "a\n"
          "classifier of that size, which is new unless the weights have one.")
      .def("__call__", &Pretrained::operator(), "scope"_a, "x"_a,
           "Builds the network on pixels from 0 to 1, which it normalises as its weights expect;\n"
           "or on the ids of its tokenizer, padded with zeros. A transformer without a classifier\n"
           "gives its pooled output.")
      .def("tokenizer", &Pretrained::tokenizer, nb::rv_policy::copy,
           "That of a network for text, which cuts texts to the length that it takes.")
      .def("model", &Pretrained::model,
           "The network as it is, ready to predict on texts or photos.")
      .def_prop_ro("architecture", &Pretrained::architecture, "Such as 'resnet18'.")
      .def_prop_ro("transforms", &Pretrained::transforms,
                   "What brings a photo to the size that the weights expect, if that is known.")
      .def("weights", &Pretrained::weights,
           "Copies in Covey's names and layouts, to restore the bare architecture from.")
      .def("__repr__", [](nb::handle self) { return represent(self, {"architecture"}); });
  own.def(
      "write_peft",
      [](const std::filesystem::path& folder, const Model& model) {
        write_and_warn(models::write_peft, folder, model);
      },
      "folder"_a, "model"_a,
      "Writes the adapters of a model on one transformer, and its usual head, as PEFT does.");
}

void bind_onnx(nb::module_& own) {
  nb::class_<Onnx>(own, "Onnx",
                   "The network in an ONNX file, as a model function. It never changes.")
      .def(
          "__init__",
          [](Onnx* self, const std::filesystem::path& path, const Text& end_with) {
            new (self) Onnx(without_gil([&] { return Onnx(path, {end_with.value_or("")}); }));
          },
          "path"_a, nb::kw_only(), "end_with"_a = nb::none(),
          "`end_with` names a value or a node of the file, which then is the only output.")
      .def("__call__", nb::overload_cast<const Scope&, const Value&>(&Onnx::operator(), nb::const_),
           "scope"_a, "x"_a,
           "Builds a network that has one input, and gives its first output. Images may have\n"
           "their channels last, and then come back so.")
      .def("__call__",
           nb::overload_cast<const Scope&, const NamedValues&>(&Onnx::operator(), nb::const_),
           "scope"_a, "x"_a, "The same for any inputs and outputs, by their names in the file.")
      .def_prop_ro("inputs", &Onnx::inputs, "The names of what it takes.")
      .def_prop_ro("outputs", &Onnx::outputs, "The names of what it gives.")
      .def_prop_ro("doubtful_weights", &Onnx::doubtful_weights,
                   "The paths of the variables that are trained although the file may mean them as "
                   "constants.")
      .def("__repr__", [](nb::handle self) { return represent(self, {"inputs", "outputs"}); });
  own.def(
      "write_onnx",
      [](const std::filesystem::path& path, const Model& model) {
        write_and_warn(models::write_onnx, path, model);
      },
      "path"_a, "model"_a,
      "Writes an ONNX file that gives what model.predict does, for images of the final size.");
}

}  // namespace

void download_from_hub(const std::string& name) {
  const WithGil gil;
  call_helper("covey._hub", "download", nb::make_tuple(name));
}

void bind_architectures(nb::module_& module) {
  nb::module_ own =
      module.def_submodule("models", "Ready architectures, pretrained weights and ONNX files.");
  bind_functions(own);
  bind_pretrained(own);
  bind_onnx(own);
}

}  // namespace covey::python
