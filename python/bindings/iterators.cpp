#include "conversions.h"

namespace covey::python {
namespace {

using data::Iterator;
using data::Queue;

class Batches : public nb::object {
  NB_OBJECT_DEFAULT(Batches, object,
                    "collections.abc.Iterable[typing.Any] | collections.abc.Callable[..., "
                    "collections.abc.Iterable[typing.Any]]",
                    is_anything)
};

/// A Python generator cannot go on once it has given up, so one stop source serves all takers.
data::Generator from_iterable(const Batches& batches) {
  const std::stop_source stop;
  const Shared iterator = share(call_helper("covey._batches", "iterator_of",
                                            nb::make_tuple<nb::rv_policy::copy>(batches, stop)));
  return [iterator, stop](const std::stop_token& token) -> std::optional<NamedTensors> {
    const std::stop_callback pass_on(token, [source = stop]() mutable { source.request_stop(); });
    const WithGil gil;
    const nb::object end = nb::capsule(&gil);
    const nb::object batch =
        call_helper("builtins", "next", nb::make_tuple(nb::handle(iterator.get()), end));
    return batch.is(end) ? std::nullopt : std::optional(returned_tensors(batch));
  };
}

Iterator prefetched(const Iterator& iterator, const DeviceLike& device, std::int64_t count) {
  return Iterator(
      dropped_without_gil(iterator.prefetch_to_device(to_device(device), count).stream()));
}

std::optional<NamedTensors> next(const Iterator& iterator, const Timeout& timeout,
                                 const Stop& stop) {
  return without_gil([&] { return iterator.next(to_wait(timeout, stop)); });
}

void bind_queue(nb::module_& data) {
  nb::class_<Queue, Iterator>(
      data, "Queue",
      "An iterator over what is pushed into it. It holds `capacity` batches at most.")
      .def(nb::init<std::vector<data::Field>, std::int64_t>(), "fields"_a, "capacity"_a)
      .def(
          "push",
          [](const Queue& queue, const NamedArrays& batch, const Timeout& timeout,
             const Stop& stop) {
            const NamedTensors tensors = to_tensors(batch);
            without_gil([&] { queue.push(tensors, to_wait(timeout, stop)); });
          },
          "batch"_a, nb::kw_only(), "timeout"_a = nb::none(), "stop"_a = nb::none(),
          "Adds a copy of a dict of arrays, once there is room.")

      .def_prop_ro("size", &Queue::size, "How many batches it holds.")
      .def_prop_ro("capacity", &Queue::capacity, "How many it can hold.");
}

}  // namespace

void bind_iterators(nb::module_& data) {
  nb::class_<Iterator>(
      data, "Iterator",
      "Gives batches, each a dict of arrays, until it ends. Those who share one share its batches.")
      .def_prop_ro("fields", &Iterator::fields, nb::rv_policy::copy, "What a row of a batch holds.")
      .def("next", next, nb::kw_only(), "timeout"_a = nb::none(), "stop"_a = nb::none(),
           "The next batch, or None at the end.")
      .def("__iter__", [](const Iterator& self) { return self; })
      .def("__next__",
           [](const Iterator& self) {
             std::optional<NamedTensors> batch = next(self, {}, {});
             if (!batch) throw nb::stop_iteration();
             return *batch;
           })
      .def(
          "prefetch",
          [](const Iterator& self, std::int64_t count) {
            return prefetched(self, DeviceLike(Device::cpu()), count);
          },
          "count"_a, "An iterator whose own thread keeps the next `count` of these batches ready.")
      .def("prefetch_to_device", prefetched, "device"_a, "count"_a,
           "The same, with the batches in a device's memory: on a GPU, as DeviceArrays.")
      .def(
          "map",
          [](const Iterator& self, const Function& function,
             const std::vector<data::Field>& fields) {
            return self.map(to_map_function(function), fields);
          },
          "function"_a, "fields"_a = nb::tuple(),
          "Each batch passed through `function`. The results have `fields`; by default, the same.")
      .def("close", &Iterator::close, nb::call_guard<WithoutGil>(),
           "Ends it after any batches that it holds, and lets go of its thread and its generator.")
      .def(
          "__enter__", [](nb::handle self) { return nb::borrow(self); },
          nb::sig("def __enter__(self) -> typing.Self"))
      .def(
          "__exit__",
          [](const Iterator& self, const nb::args&) { without_gil([&] { self.close(); }); },
          nb::sig("def __exit__(self, *args: object) -> None"))
      .def("inputs", &Iterator::inputs, "scope"_a,
           "Declares a graph input for each field, for Session.connect.")
      .def("__repr__", [](nb::handle self) { return represent(self, {"fields"}); });
  bind_queue(data);

  nb::borrow<nb::class_<data::Source>>(nb::type<data::Source>())
      .def(
          "batch",
          [](const data::Source& source, std::int64_t size, std::int64_t epochs, bool shuffle,
             std::int64_t seed, bool drop_last, bool augment, int threads,
             const std::optional<Pool>& pool, bool by_length) {
            return source.batch(
                size, {epochs, shuffle, seed, drop_last, augment, threads, pool, by_length});
          },
          "size"_a, nb::kw_only(), "epochs"_a = 1, "shuffle"_a = false, "seed"_a = 0,
          "drop_last"_a = false, "augment"_a = true, "threads"_a = 0, "pool"_a = nb::none(),
          "by_length"_a = false, nb::call_guard<WithoutGil>(),
          "An iterator over batches, whose samples are read in parallel and keep their order.\n\n"
          "0 epochs means without end. `seed` decides orders and random transforms, which "
          "`augment` turns off.\n`by_length` puts sequences of similar length together.");
  data.def(
      "generate",
      [](const std::vector<data::Field>& fields, const Batches& generator) {
        return data::generate(fields, from_iterable(generator));
      },
      "fields"_a, "generator"_a,
      "Copies of the batches, dicts of arrays or pairs (x, y), that any iterable or generator "
      "function gives.\n\n"
      "It runs on its taker's thread, so a timeout cannot cut it short unless it is prefetched. "
      "One that\n"
      "may block should take a parameter `stop`, a StopSource, and heed it.");
}

}  // namespace covey::python
