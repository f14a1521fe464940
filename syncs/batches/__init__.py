"""The API that submits plans and releases together."""
