{"blitz_tape":1}
{"note":{"key":"blitz-attach","value":{"continue_latest":false,"max_cost_usd":null,"max_turns":null,"output_format":"stream-json","plan":false,"resume":null,"timeout":null}},"ms":0}
{"send":{"call":1,"path":"/blitz.v1.WorkspaceService/GetModel","request":{"workspace":"/project"}},"ms":16}
{"head":{"call":1,"status":200,"headers":{"content-type":"application/proto"}},"ms":18}
{"data":{"call":1,"bytes":"%0A%06peer-1%12%04peer"},"ms":18}
{"end":{"call":1},"ms":18}
{"send":{"call":2,"path":"/blitz.v1.SessionService/OpenSession","request":{"workspace":"/project"}},"ms":19}
{"head":{"call":2,"status":200,"headers":{"content-type":"application/proto"}},"ms":20}
{"data":{"call":2,"bytes":"%0A%12%0A%09session-1%1A%05blitz"},"ms":20}
{"end":{"call":2},"ms":20}
{"send":{"call":3,"path":"/blitz.v1.WorkspaceService/GetModel","request":{"workspace":"/project"}},"ms":20}
{"head":{"call":3,"status":200,"headers":{"content-type":"application/proto"}},"ms":21}
{"data":{"call":3,"bytes":"%0A%06peer-1%12%04peer"},"ms":21}
{"end":{"call":3},"ms":21}
{"send":{"call":4,"path":"/blitz.v1.SessionService/RunTurn","request":{"sessionId":"session-1","turn":{"text":"hi"},"workspace":"/project"}},"ms":21}
{"head":{"call":4,"status":200,"headers":{"content-type":"application/connect+proto"}},"ms":22}
{"data":{"call":4,"bytes":"%00%00%00%00%0B%0A%09%0A%05blitz%12%00"},"ms":22}
{"data":{"call":4,"bytes":"%00%00%00%004%0A2%0A%05blitz2)%0A%18000000000000000000000002%12%05shell%18%01%22%04make"},"ms":23}
{"send":{"call":5,"path":"/blitz.v1.SessionService/Approve","request":{"decision":"DECISION_ONCE","requestId":"000000000000000000000002","workspace":"/project"}},"ms":23}
{"data":{"call":4,"bytes":"%00%00%00%00<%0A:%0A%05blitz21%0A%18000000000000000000000003%12%05shell%18%01%22%0Cmake install"},"ms":23}
{"send":{"call":6,"path":"/blitz.v1.SessionService/Approve","request":{"decision":"DECISION_ONCE","requestId":"000000000000000000000003","workspace":"/project"}},"ms":24}
{"data":{"call":4,"bytes":"%00%00%00%004%0A2%0A%05blitz:)%0A%18000000000000000000000004%12%0DWhich colour?"},"ms":24}
{"send":{"call":7,"path":"/blitz.v1.SessionService/Answer","request":{"requestId":"000000000000000000000004","workspace":"/project"}},"ms":24}
{"send":{"call":8,"path":"/blitz.v1.WorkspaceService/WatchTasks","request":{"sessionIds":["session-1"],"workspace":"/project"}},"ms":24}
{"head":{"call":5,"status":200,"headers":{"content-type":"application/proto"}},"ms":26}
{"end":{"call":5},"ms":26}
{"head":{"call":6,"status":200,"headers":{"content-type":"application/proto"}},"ms":27}
{"end":{"call":6},"ms":27}
{"head":{"call":7,"status":200,"headers":{"content-type":"application/proto"}},"ms":27}
{"end":{"call":7},"ms":27}
{"data":{"call":4,"bytes":"%00%00%00%00%19%0A%17%0A%05blitz%1A%0E%0A%0Amake=true %10%01"},"ms":27}
{"data":{"call":4,"bytes":"%00%00%00%00%1C%0A%1A%0A%05blitz%1A%11%0A%0Dinstall=true %10%01"},"ms":27}
{"data":{"call":4,"bytes":"%00%00%00%00%16%0A%14%0A%05blitz%1A%0B%0A%07colour=%10%01"},"ms":27}
{"data":{"call":4,"bytes":"%00%00%00%00-%0A+%0A%05blitz%1A%22%0A%1Emake=true install=true colour=%18%01"},"ms":27}
{"data":{"call":4,"bytes":"%00%00%00%00+%0A)%0A%05blitzB %0A%1Emake=true install=true colour="},"ms":27}
{"data":{"call":4,"bytes":"%02%00%00%00%02{}"},"ms":27}
{"end":{"call":4},"ms":27}
{"drop":{"call":8},"ms":27}
{"send":{"call":9,"path":"/blitz.v1.WorkspaceService/ListProcesses","request":{"sessionIds":["session-1"],"workspace":"/project"}},"ms":28}
{"head":{"call":9,"status":501,"headers":{"content-type":"application/json"}},"ms":28}
{"data":{"call":9,"bytes":"{%22code%22:%22unimplemented%22,%22message%22:%22blitz.v1.WorkspaceService.ListProcesses is not implemented%22}"},"ms":28}
{"end":{"call":9},"ms":29}
{"note":{"key":"duration_ms","value":34},"ms":29}
{"done":{},"ms":29}
