// The extension is the package's __init__, so that every name is born where it is used.

#include "cli/command_line.h"
#include "conversions.h"
#include "table.h"

NB_MODULE(covey, module) {
  using namespace covey::python;
  // A thread that is still training at exit rightly holds objects.
  nb::set_leak_warnings(false);
  module.doc() = "Trains and runs many neural networks at once in one process.";
  module.attr("__version__") = covey::version();
  nb::module_ nn =
      module.def_submodule("nn", "Layers, losses, metrics and optimizers. They only build graphs.");
  nb::module_ data = module.def_submodule("data", "Data sets, iterators and queues.");
  nb::module_ text = module.def_submodule("text", "Words, their ids, and batches of those.");

  bind_errors(module);
  bind_graph(module);
  bind_ops(module);
  bind_extensions(module);
  bind_resources(module);
  bind_devices(module);
  bind_ranks(module);
  bind_layers(module, nn);
  bind_objectives(nn);
  bind_optimizers(nn);
  bind_text(text);
  bind_data(data);
  bind_table(data);
  bind_iterators(data);
  bind_transforms(data);
  bind_pack(data);
  bind_model(module);
  bind_weights(module);
  bind_architectures(module);
  bind_session(module);
  bind_creators(module);
  bind_trials(module);
  bind_results(module);
  bind_progress(module);
  bind_search(module);
  bind_fit(module);
  bind_jobs(module);
  module.def(
      "_run_command",
      [](std::vector<std::string> arguments) {
        return covey::cli::run(std::move(arguments), read_columns);
      },
      "arguments"_a, nb::call_guard<WithoutGil>());
}
