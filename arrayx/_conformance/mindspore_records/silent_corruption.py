"""Records of noticing silent corruption, and of injecting faults."""

RECORDS = {
    "SilentCheckV2": "f(s, a, u, np.array([9]), npu_asd_detect=2)",
    "SilentCheckV3": "f(s, s, q[:1], a, np.array([2]), beta1=0.5)",
}
# Their derivatives are meant to differ from those of their values.
VALUE_RECORDS = {"GenerateEodMaskV2 InsertGemV2InBackward": "f(a, [1, 5], 2, 0, 0)"}
