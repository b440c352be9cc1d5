-- The same program as examples/lox/programs/trees.lox, with Lua's quickest form of each step.
collectgarbage(arg[1])

local Tree = {}
Tree.__index = Tree
local setmetatable = setmetatable

local function new(depth)
  if depth > 0 then
    return setmetatable({ left = new(depth - 1), right = new(depth - 1) }, Tree)
  end
  return setmetatable({ left = false, right = false }, Tree)
end

function Tree:count()
  if not self.left then return 1 end
  return 1 + self.left:count() + self.right:count()
end

local kept = new(16)
local total = 0
local trees = 65536
for depth = 4, 16, 4 do
  for _ = 1, trees do total = total + new(depth):count() end
  trees = trees // 16
end
print(total + kept:count() == 8449775)
