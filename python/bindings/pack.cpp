#include "covey/pack.h"

#include "conversions.h"

namespace covey::python {

void bind_pack(nb::module_& data) {
  data.def(
      "pack",
      [](const SourceLike& given, const std::filesystem::path& path, int threads,
         const std::optional<Pool>& pool, const Timeout& timeout, const Stop& stop) {
        const data::Source source = to_source(given);
        const WaitOptions wait = to_wait(timeout, stop);
        without_gil([&] { data::pack(source, path, {threads, pool}, wait); });
      },
      "source"_a, "path"_a, nb::kw_only(), "threads"_a = 0, "pool"_a = nb::none(),
      "timeout"_a = nb::none(), "stop"_a = nb::none(),
      "Writes all samples in order, without random transforms, to a path that ends in .lmdb, "
      ".tfrecord, .tfrecord.gz or .npz. If it fails or is stopped, an earlier file is whole.");
}

}  // namespace covey::python
