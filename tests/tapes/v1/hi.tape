{"blitz_tape":1}
{"send":{"call":1,"path":"/blitz.v1.WorkspaceService/GetModel","request":{"workspace":"/project"}},"ms":0}
{"head":{"call":1,"status":200,"headers":{"content-type":"application/proto"}},"ms":0}
{"data":{"call":1,"bytes":"%0A%06peer-1%12%04peer"},"ms":0}
{"end":{"call":1},"ms":0}
{"send":{"call":2,"path":"/blitz.v1.SessionService/RunTurn","request":{"sessionId":"s","turn":{"text":"hi"},"workspace":"/project"}},"ms":0}
{"head":{"call":2,"status":200,"headers":{"content-type":"application/connect+proto"}},"ms":1}
{"data":{"call":2,"bytes":"%00%00%00%00%0B%0A%09%0A%05blitz%12%00"},"ms":1}
{"data":{"call":2,"bytes":"%00%00%00%004%0A2%0A%05blitz2)%0A%18000000000000000000000002%12%05shell%18%01%22%04make"},"ms":1}
{"data":{"call":2,"bytes":"%00%00%00%00<%0A:%0A%05blitz21%0A%18000000000000000000000003%12%05shell%18%01%22%0Cmake install"},"ms":2}
{"data":{"call":2,"bytes":"%00%00%00%004%0A2%0A%05blitz:)%0A%18000000000000000000000004%12%0DWhich colour?"},"ms":2}
{"send":{"call":3,"path":"/blitz.v1.SessionService/Approve","request":{"decision":"DECISION_ONCE","requestId":"000000000000000000000003","workspace":"/project"}},"ms":2}
{"send":{"call":4,"path":"/blitz.v1.SessionService/Approve","request":{"decision":"DECISION_ONCE","requestId":"000000000000000000000002","workspace":"/project"}},"ms":2}
{"send":{"call":5,"path":"/blitz.v1.SessionService/Answer","request":{"answer":"hunter2","requestId":"000000000000000000000004","workspace":"/project"}},"ms":3}
{"head":{"call":5,"status":200,"headers":{"content-type":"application/proto"}},"ms":4}
{"end":{"call":5},"ms":5}
{"head":{"call":3,"status":200,"headers":{"content-type":"application/proto"}},"ms":5}
{"end":{"call":3},"ms":5}
{"head":{"call":4,"status":200,"headers":{"content-type":"application/proto"}},"ms":5}
{"end":{"call":4},"ms":5}
{"data":{"call":2,"bytes":"%00%00%00%00%19%0A%17%0A%05blitz%1A%0E%0A%0Amake=true %10%01"},"ms":5}
{"data":{"call":2,"bytes":"%00%00%00%00%1C%0A%1A%0A%05blitz%1A%11%0A%0Dinstall=true %10%01"},"ms":5}
{"data":{"call":2,"bytes":"%00%00%00%00%1D%0A%1B%0A%05blitz%1A%12%0A%0Ecolour=hunter2%10%01"},"ms":5}
{"data":{"call":2,"bytes":"%00%00%00%004%0A2%0A%05blitz%1A)%0A%25make=true install=true colour=hunter2%18%01"},"ms":5}
{"data":{"call":2,"bytes":"%00%00%00%002%0A0%0A%05blitzB'%0A%25make=true install=true colour=hunter2"},"ms":5}
{"data":{"call":2,"bytes":"%02%00%00%00%02{}"},"ms":5}
{"end":{"call":2},"ms":5}
{"done":{},"ms":5}
