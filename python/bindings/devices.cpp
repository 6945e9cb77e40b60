#include "keywords.h"

namespace covey::python {
namespace {

Tensor on_host(const DeviceArray& array) {
  return without_gil([&] { return array.tensor.to(Device::cpu()); });
}

void bind_device_array(nb::module_& module) {
  nb::class_<DeviceArray>(
      module, "DeviceArray",
      "An array in a GPU's memory. A session on that GPU is fed it where it is, and\n"
      "numpy.asarray, or anything else that takes an array, copies it to the CPU.")
      .def_prop_ro(
          "shape", [](const DeviceArray& self) { return self.tensor.shape(); }, "Its sizes.")
      .def_prop_ro(
          "dtype", [](const DeviceArray& self) { return self.tensor.dtype(); },
          "The type of its elements.")
      .def_prop_ro(
          "device", [](const DeviceArray& self) { return self.tensor.device(); }, "Where it is.")
      .def("__len__", [](const DeviceArray& self) { return self.tensor.shape()[0]; })
      .def(
          "__array__",
          [](const DeviceArray& self, const nb::object&, std::optional<bool> copy) {
            if (copy == false)
              throw nb::value_error("an array on a GPU comes to the CPU only as a copy");
            return on_host(self);  // NumPy converts the type.
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__repr__",
           [](nb::handle self) { return represent(self, {"shape", "dtype", "device"}); });

  module.def(
      "to_device",
      [](const ArrayLike& array, const DeviceLike& device) {
        const Tensor tensor = to_tensor_anywhere(array);
        return to_array(without_gil([&] { return tensor.to(to_device(device)); }));
      },
      "array"_a, "device"_a,
      nb::sig("def to_device(array: numpy.typing.ArrayLike, device: covey.Device | str) -> "
              "covey.DeviceArray | numpy.typing.NDArray[typing.Any]"),
      "The array in a device's memory: a DeviceArray on a GPU, and NumPy's on the CPU.");
}

}  // namespace

Device to_device(const DeviceLike& device) {
  return std::visit([](const auto& given) { return Device(given); }, device);
}

void bind_devices(nb::module_& module) {
  bind_enum<Precision>(module, "Precision", "What products multiply in. Its name will do.");
  nb::class_<Device>(module, "Device",
                     "Where arrays are held and graphs are computed: 'cpu', 'cuda' or 'cuda:N'.\n\n"
                     "A GPU that cannot be used raises a DeviceError, which says what to do.")
      .def(nb::init<std::string_view>(), "name"_a = "cpu")
      .def_static("cpu", &Device::cpu, "The processor and its memory.")
      .def_prop_ro("name", &Device::name, "Wherever a device is asked for, this will do.")
      .def(
          "__eq__", [](const Device& a, const Device& b) { return a == b; }, nb::is_operator(),
          nb::sig("def __eq__(self, other: object, /) -> bool"))
      .def("__hash__", [](const Device& device) { return std::hash<std::string>()(device.name()); })
      .def("__repr__", [](nb::handle self) { return represent(self, {"name"}); });

  nb::class_<DeviceDescription>(module, "DeviceDescription", "One device of this machine.")
      .def_ro("name", &DeviceDescription::name, "As Device takes it.")
      .def_ro("model", &DeviceDescription::model, "Such as 'NVIDIA H100 80GB HBM3', or '16 cores'.")
      .def_ro("memory", &DeviceDescription::memory, "In bytes.")
      .def("__repr__",
           [](nb::handle self) { return represent(self, {"name", "model", "memory"}); });
  nb::class_<DeviceList>(module, "DeviceList", "The devices of this machine.")
      .def_ro("devices", &DeviceList::devices, "The CPU comes first.")
      .def_ro("cuda_problem", &DeviceList::cuda_problem,
              "Why CUDA cannot be used; empty if it can.")
      .def("__repr__",
           [](nb::handle self) { return represent(self, {"devices", "cuda_problem"}); });
  module.def("list_devices", list_devices, nb::call_guard<WithoutGil>(),
             "The devices of this machine. It takes no memory on any.");
  bind_device_array(module);
}

}  // namespace covey::python
